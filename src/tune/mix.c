/* Independent errors add up as squares. So the moves to a faster method are put in the order of the
 * time that each saves for the squared error that it adds, and real runs show how many fit. */
#include "tune/mix.h"

#include <math.h>
#include <stdlib.h>

#include "tune/judge.h"
#include "tune/profile.h"

/* A smaller saving on a product's time may be noise. */
static const double LEAST_SAVING = 0.04;
static const double LEAST_SQUARES = 1e-30;

/* A search stops just short of its limit, and a rare input has twice the usual error. The last
 * moves save little, so it costs little to stay this far below the budget. */
static const double TAIL_MARGIN = 1.75;

typedef struct {
    jf_profiled *product;
    size_t method, sequence;
    double worth, added_squares;
} move;

typedef struct {
    jf_tuner *t;
    jf_profile profile;
    JF_ARRAY(move) moves;
    jf_variant *variant;
    double until_share;
} ladder;

static double squares_of(const jf_profiled *p, size_t method) {
    const double error = p->gain * p->errors[method];
    return p->errors[method] == 0 ? 0 : isnan(error) ? INFINITY : error * error;
}

/* Its worth is 0 if there is none. */
static move best_move(const jf_profile *profile, jf_profiled *p, size_t from) {
    move best = {p, .method = from};
    for (size_t m = 0; m < profile->method_count; m++) {
        const double saving_s = p->seconds[from] - p->seconds[m];
        const double added = fmax(squares_of(p, m) - squares_of(p, from), LEAST_SQUARES);
        if (saving_s > LEAST_SAVING * p->seconds[from] && saving_s / added > best.worth)
            best = (move){p, m, 0, saving_s / added, added};
    }
    return best;
}

static int worthier_first(const void *left, const void *right) {
    const move *a = left, *b = right;
    return a->worth != b->worth ? (a->worth < b->worth) - (a->worth > b->worth)
                                : (a->sequence > b->sequence) - (a->sequence < b->sequence);
}

static jf_status list_moves(ladder *l) {
    l->moves.count = 0;
    for (size_t i = 0; i < l->profile.products.count; i++) {
        jf_profiled *p = &l->profile.products.items[i];
        double most_worth = INFINITY;
        for (move next = best_move(&l->profile, p, 0); next.worth > 0;
             next = best_move(&l->profile, p, next.method)) {
            next.worth = most_worth = fmin(next.worth, most_worth);
            next.sequence = l->moves.count;
            if (!jf_array_push(&l->moves, next))
                return jf_fail_memory(l->t->err);
        }
    }
    if (l->moves.count)
        qsort(l->moves.items, l->moves.count, sizeof(move), worthier_first);
    return JF_OK;
}

/* Gives the variant the first so many moves, and judges it. */
static jf_status try_rung(ladder *l, size_t rung, bool on_held_out, bool *fits) {
    jf_profiled *products = l->profile.products.items;
    for (size_t i = 0; i < l->profile.products.count; i++)
        products[i].method = 0;
    for (size_t i = 0; i < rung; i++)
        l->moves.items[i].product->method = l->moves.items[i].method;
    for (size_t i = 0; i < l->profile.products.count; i++) {
        jf_choice choice = l->profile.methods[products[i].method];
        choice.node = products[i].name;
        JF_TRY(jf_choices_set(&l->variant->choices, choice, l->t->err));
    }
    JF_TRY(jf_judge(l->t, l->variant, on_held_out));
    const jf_errors *errors = on_held_out ? &l->variant->held_out : &l->variant->tuned_on;
    const double margin =
        l->t->options.metric == JF_METRIC_COSINE ? TAIL_MARGIN * TAIL_MARGIN : TAIL_MARGIN;
    *fits = jf_errors_fit(l->t, errors, on_held_out) &&
            margin * jf_errors_figure(l->t, errors) <= l->t->options.max_error;
    return JF_OK;
}

static double squares_up_to(const ladder *l, size_t rung) {
    double squares = 0;
    for (size_t i = 0; i < rung; i++)
        squares += l->moves.items[i].added_squares;
    return squares;
}

static size_t rung_within(const ladder *l, double squares) {
    size_t rung = 0;
    for (; rung < l->moves.count && squares >= l->moves.items[rung].added_squares; rung++)
        squares -= l->moves.items[rung].added_squares;
    return rung;
}

/* The top rung is known not to fit. The first try is the one that the gains predict. */
static jf_status climb(ladder *l, size_t *fitting) {
    jf_tuner *t = l->t;
    const double budget = t->options.max_error;
    const double relative = t->options.metric == JF_METRIC_COSINE ? sqrt(2 * budget) : budget;
    size_t failing = l->moves.count, rung = rung_within(l, pow(0.8 * relative / TAIL_MARGIN, 2));
    for (*fitting = 0; *fitting + 1 < failing && jf_time_left_s(t, l->until_share) >
                                                     2 * jf_judging_s(t, l->variant->setting.batch);
         rung = (*fitting + failing) / 2) {
        bool fits;
        rung = JF_MIN(JF_MAX(rung, *fitting + 1), failing - 1);
        JF_TRY(try_rung(l, rung, false, &fits));
        *(fits ? fitting : &failing) = rung;
    }
    return JF_OK;
}

static jf_status search(ladder *l, jf_setting setting, jf_variant **mixed) {
    jf_tuner *t = l->t;
    const double share_left = jf_time_left_s(t, l->until_share) / t->ticker.limit_s;
    JF_TRY(jf_profile_make(t, setting, l->until_share - 0.65 * share_left, &l->profile));
    JF_TRY(list_moves(l));
    if (!l->moves.count)
        return JF_OK;
    /* On a GPU, what lies between the products follows the session's precision. */
    setting.precision = setting.platform->backend ? setting.precision : JF_PRECISION_FP32;
    JF_TRY(jf_tuner_add_variant(t, setting, &l->variant));
    size_t rung = l->moves.count;
    bool fits;
    JF_TRY(try_rung(l, rung, false, &fits));
    if (!fits) {
        JF_TRY(jf_profile_find_gains(t, &l->profile, l->until_share - 0.4 * share_left));
        JF_TRY(list_moves(l));
        JF_TRY(climb(l, &rung));
    }
    /* Each failure on the held-out samples halves the squared error that is allowed. */
    for (fits = false; !fits && rung > 0 && jf_time_left_s(t, l->until_share) > 0;
         rung = JF_MIN(rung_within(l, squares_up_to(l, rung) / 2), rung - 1))
        JF_TRY(try_rung(l, rung, true, &fits));
    *mixed = fits ? l->variant : NULL;
    return JF_OK;
}

jf_status jf_find_mix(jf_tuner *t, jf_setting setting, double until_share, jf_variant **mixed) {
    ladder l = {t, .until_share = until_share};
    *mixed = NULL;
    const jf_status status =
        t->samples.count > 1 && t->options.max_error > 0 ? search(&l, setting, mixed) : JF_OK;
    free(l.profile.products.items);
    free(l.moves.items);
    return status;
}
