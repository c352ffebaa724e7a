#include "meter/check_loads.h"

#include "base/hash.h"
#include "base/size.h"
#include "jouleflow/span.h"
#include "meter/watch.h"

const char *const jf_load_names[JF_LOAD_COUNT][JF_PHASE_COUNT] = {
    [JF_HEAVY] = {"heavy, in blocks", "heavy, interleaved"},
    [JF_LIGHT] = {"light, in blocks", "light, interleaved"},
};

static const double BLOCKS_SHARE = 0.45, LONGEST_BLOCK_S = 1.1;

/* In this order, a steady drift adds the same to both loads. */
static const int BLOCK_ORDER[] = {JF_HEAVY, JF_LIGHT, JF_LIGHT, JF_HEAVY};

/* Below the tick of RAPL, which is the fastest sensor. */
static const double SHORTEST_CALL_S = 150e-6, LONGEST_CALL_S = 700e-6;

/* Readings that all held the same mix of the loads could not tell them apart, so the mix changes
 * every few readings. */
static const double SHORTEST_MIX_S = 0.015, LONGEST_MIX_S = 0.045, LEAST_HEAVY_SHARE = 0.1;

/* One long sleep would reach deeper idle states than short calls can, and so draw less. */
static const int64_t NAP_NS = 100000;

typedef struct {
    jf_label label;
    int64_t wall_ns, cpu_ns;
} account;

typedef struct {
    account accounts[JF_LOAD_COUNT][JF_PHASE_COUNT];
    uint64_t draw_count;
} driver;

static double draw(driver *d, double least, double most) {
    return least + (most - least) * 0x1p-64 * (double)jf_hash_mix(d->draw_count++);
}

static int64_t after_ns(double seconds) {
    return jf_now_ns() + (int64_t)(seconds * 1e9);
}

static int64_t thread_cpu_ns(void) {
    struct timespec used = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return jf_timespec_ns(used);
}

/* Independent chains that never come to rest keep the arithmetic units switching. */
static void compute_briefly(void) {
    enum { CHAINS = 32, ROUNDS = 256 };
    volatile float opaque = 0.3F;
    float values[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        values[i] = opaque + 0.01F * (float)i;
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < CHAINS; i++)
            values[i] = 3.9F * values[i] * (1 - values[i]);
    for (int i = 0; i < CHAINS; i++)
        opaque += values[i];
}

static void run_call(driver *d, int load, int phase, double seconds) {
    account *a = &d->accounts[load][phase];
    const jf_span span = jf_span_begin(a->label);
    const int64_t start_ns = jf_now_ns(), cpu_ns = thread_cpu_ns(), end_ns = after_ns(seconds);
    for (int64_t now_ns = start_ns; now_ns < end_ns; now_ns = jf_now_ns()) {
        if (load == JF_HEAVY)
            compute_briefly();
        else
            jf_sleep_until(now_ns + NAP_NS);
    }
    a->cpu_ns += thread_cpu_ns() - cpu_ns;
    a->wall_ns += jf_now_ns() - start_ns;
    jf_span_end(span);
}

static jf_status run_blocks(driver *d, double seconds, const jf_ticker *ticker, jf_error *err) {
    const size_t turn = JF_COUNT_OF(BLOCK_ORDER);
    const size_t count = jf_round_up((size_t)(seconds / LONGEST_BLOCK_S) + 1, turn);
    for (size_t i = 0; i < count; i++) {
        JF_TRY(jf_ticker_tell(ticker, "running two loads in long blocks", err));
        run_call(d, BLOCK_ORDER[i % turn], JF_IN_BLOCKS, seconds / (double)count);
    }
    return JF_OK;
}

static void run_mix(driver *d) {
    const double heavy_share = draw(d, LEAST_HEAVY_SHARE, 1 - LEAST_HEAVY_SHARE);
    const int64_t end_ns = after_ns(draw(d, SHORTEST_MIX_S, LONGEST_MIX_S));
    while (jf_now_ns() < end_ns) {
        const int load = draw(d, 0, 1) < heavy_share ? JF_HEAVY : JF_LIGHT;
        run_call(d, load, JF_INTERLEAVED, draw(d, SHORTEST_CALL_S, LONGEST_CALL_S));
    }
}

jf_status jf_loads_run(double seconds, const jf_ticker *ticker, jf_load_powers *powers,
                       jf_error *err) {
    driver d = {0};
    for (int load = 0; load < JF_LOAD_COUNT; load++)
        for (int phase = 0; phase < JF_PHASE_COUNT; phase++)
            d.accounts[load][phase].label = jf_label_get(jf_load_names[load][phase], NULL, NULL);
    JF_TRY(run_blocks(&d, BLOCKS_SHARE * seconds, ticker, err));
    for (const int64_t end_ns = after_ns((1 - BLOCKS_SHARE) * seconds); jf_now_ns() < end_ns;) {
        JF_TRY(jf_ticker_tell(ticker, "interleaving them below the tick", err));
        for (const int64_t tick_ns = jf_now_ns() + JF_TICK_NS; jf_now_ns() < tick_ns;)
            run_mix(&d);
    }
    for (int load = 0; load < JF_LOAD_COUNT; load++) {
        for (int phase = 0; phase < JF_PHASE_COUNT; phase++) {
            const account *a = &d.accounts[load][phase];
            powers->of[load][phase].cpu_share = (double)a->cpu_ns / (double)a->wall_ns;
        }
    }
    return JF_OK;
}
