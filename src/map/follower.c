/* A rank other than 0. It touches no file but the model and the plan. */
#include <stdlib.h>

#include "map/rank.h"

static jf_status send_parcel(jf_rank *self, jf_tag tag, jf_parcel parcel, jf_error *err) {
    return jf_world_send(
        &self->world,
        (jf_packet){0, (int)tag, parcel.items, parcel.out_of_memory ? 0 : parcel.count}, err);
}

static jf_status greet(jf_rank *self, jf_error *err) {
    if (self->outcome.status != JF_OK)
        return jf_world_send(&self->world, jf_outcome_packet(0, JF_TAG_FAILED, &self->outcome),
                             err);
    jf_parcel parcel = {0};
    jf_parcel_number(&parcel, (uint64_t)self->model.threads);
    jf_parcel_text(&parcel, self->model.identity.text);
    return send_parcel(self, JF_TAG_READY, parcel, err);
}

static jf_status serve(jf_rank *self, jf_error *err) {
    for (;;) {
        jf_packet packet;
        JF_TRY(jf_world_poll(&self->world, &packet, err));
        if (packet.peer < 0) {
            jf_node_meter_poll(&self->meter);
            packet = jf_computer_await(&self->computer, jf_world_pause_ns(&self->world));
            if (packet.peer >= 0)
                JF_TRY(jf_world_send(&self->world, packet, err));
        } else if (packet.tag == JF_TAG_CHUNK) {
            jf_computer_give(&self->computer, packet);
        } else if (packet.tag == JF_TAG_START) {
            free(packet.bytes);
            if (self->world.leads_node)
                jf_node_meter_start(&self->meter);
        } else {
            jf_outcome_of(packet, &self->outcome);
            free(packet.bytes);
            return JF_OK;
        }
    }
}

static jf_status take_leave(jf_rank *self, jf_error *err) {
    const jf_node_energy energy = jf_node_meter_stop(&self->meter);
    jf_parcel parcel = {0};
    jf_parcel_string(&parcel, (jf_string){(const char *)&energy, sizeof energy});
    return send_parcel(self, JF_TAG_STOPPED, parcel, err);
}

void jf_rank_follow(jf_rank *self) {
    jf_error failure;
    if (greet(self, &failure) != JF_OK || serve(self, &failure) != JF_OK ||
        take_leave(self, &failure) != JF_OK)
        self->outcome = failure;
}
