/* Which ranks a run holds, which GPUs they used, and which of their calls are collectives. */
#ifndef JF_RECORD_RANKS_H
#define JF_RECORD_RANKS_H

#include <string.h>

#include "record/database.h"
#include "record/recording.h"

/* Of a process that is no rank, such as the torchrun that starts them. */
#define JF_NO_RANK INT64_C(-1)
#define JF_MOST_RANKS (INT64_C(1) << 24)

/* The type of a call in which a rank waits for others, such as all_reduce, barrier or Work.wait. */
#define JF_COLLECTIVE_TYPE "collective"

static inline bool jf_label_is_collective(const jf_recorded_label *label) {
    return strcmp(label->type, JF_COLLECTIVE_TYPE) == 0;
}

/* Call this after adding to them, before any of the look-ups below. */
void jf_sort_process_ranks(jf_recording *recording);

/* Where a run lists no process, all are of the run's own rank. Where it lists any, its ranks are
 * those listed, and other processes have JF_NO_RANK. */
int64_t jf_rank_of_process(const jf_recording *recording, int64_t process_id);

/* Whether the driver listed a process of this rank on the card. If no rank of a node was listed, as
 * in some containers, the GPU trace's processes and the sensors' in_total are all that is known. */
bool jf_rank_used_gpu(const jf_recording *recording, int64_t rank, const char *sensor_name);

void jf_rank_tables_write(jf_database *database, int64_t run_number, const jf_recording *part);
void jf_rank_tables_read(jf_database *database, int64_t run_number, jf_recording *recording);

#endif
