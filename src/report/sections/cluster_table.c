#include <math.h>
#include <stdlib.h>

#include "base/size.h"
#include "report/sections/cluster.h"
#include "report/sections/headline.h"

/* Unless the rows are by rank or node, a report is about calls, and shows few of these. */
enum { FEW_PLACES = 8 };

typedef struct {
    double joules;
    size_t index;
} ranked;

static int compare_joules(const void *left, const void *right) {
    const ranked *a = left, *b = right;
    return a->joules != b->joules ? JF_ORDER(a->joules, b->joules) : JF_ORDER(a->index, b->index);
}

static int compare_indexes(const void *left, const void *right) {
    return JF_ORDER(*(const size_t *)left, *(const size_t *)right);
}

size_t *jf_choose_extremes(const jf_cluster_job *job, bool of_nodes, size_t most, size_t *count) {
    const size_t all = of_nodes ? job->node_count : job->rank_count;
    *count = JF_MIN(all, most);
    ranked *order = calloc(JF_MAX(all, 1), sizeof *order);
    size_t *chosen = order ? calloc(JF_MAX(*count, 1), sizeof *chosen) : NULL;
    if (chosen) {
        for (size_t i = 0; i < all; i++)
            order[i] = (ranked){
                fmax(of_nodes ? job->nodes[i].energy.joules : job->ranks[i].energy.joules, 0), i};
        qsort(order, all, sizeof *order, compare_joules);
        for (size_t i = 0; i < *count; i++)
            chosen[i] = order[i < *count / 2 ? i : all - *count + i].index;
        qsort(chosen, *count, sizeof *chosen, compare_indexes);
    }
    free(order);
    return chosen;
}

static const char *plural(size_t count) {
    return count == 1 ? "" : "s";
}

static void write_size(const jf_cluster_job *job, FILE *out) {
    fprintf(out, "%zu rank%s on %zu node%s", job->rank_count, plural(job->rank_count),
            job->node_count, plural(job->node_count));
    if (job->segment_count > 1)
        fprintf(out, ", in %zu segments", job->segment_count);
}

static jf_short_text waiting_text(const jf_cluster_job *job, double joules) {
    return job->estimated || !job->waiting_resolved ? jf_roughly(joules, "J")
                                                    : jf_with_unit(joules, "J");
}

void jf_write_job_summary(const jf_report *report, FILE *out) {
    const jf_cluster_job *job = jf_report_job(report, 0);
    if (!job)
        return;
    fputs("  ", out);
    if (report->totals.runs > 1)
        fprintf(out, "run %d had ", job->run);
    write_size(job, out);
    if (*job->missing_ranks)
        fprintf(out, "; missing: rank %s", job->missing_ranks);
    if (!isnan(job->rank_imbalance))
        fprintf(out, "; imbalance %.0f%% between ranks", 100 * job->rank_imbalance);
    if (!isnan(job->node_imbalance))
        fprintf(out, " and %.0f%% between nodes", 100 * job->node_imbalance);
    fputc('\n', out);
    if (job->waiting_joules > 0)
        fprintf(out, "  waiting in collectives: %s%s, or %.0f%% of the whole%s\n",
                waiting_text(job, job->waiting_joules).text, job->estimated ? " estimated" : "",
                100 * job->waiting_joules / job->joules,
                job->waiting_resolved ? "" : " (unresolved)");
}

void jf_write_job_method(const jf_report *report, FILE *out) {
    const jf_cluster_job *job = jf_report_job(report, 0);
    if (!job)
        return;
    fputs(report->totals.runs > 1 ? " The first job had " : " The job had ", out);
    write_size(job, out);
    fputs(". Each node's sensors count once, and the network between nodes is not covered.", out);
    if (job->segment_count > 1)
        fputs(" The time between segments is left out.", out);
    if (report->totals.partial)
        fputs(" The total is partial, since not every rank was recorded to its end.", out);
}

typedef struct {
    const jf_cluster_job *job;
    const jf_format_options *options;
    jf_columns_writer *write;
    FILE *out;
    bool any_unresolved;
} printer;

static void add_count(jf_columns *table, double count) {
    jf_columns_add(table, count > 0 ? jf_formatted("%.0f", count).text : "");
}

static void add_doubt(printer *p, jf_columns *table, bool resolved, double joules) {
    const bool is_doubtful = !resolved && !isnan(joules);
    p->any_unresolved |= is_doubtful;
    jf_columns_add_cell(table, (jf_table_cell){is_doubtful ? "?" : "", JF_YELLOW, 0});
}

static void add_against_mean(jf_columns *table, double joules, double mean_joules) {
    jf_columns_add(table,
                   jf_formatted("%+.0f%%", round(100 * (joules / mean_joules - 1)) + 0.0).text);
}

static bool write_table(const printer *p, jf_columns *table, size_t shown, size_t all,
                        const char *noun) {
    fputc('\n', p->out);
    const bool ok = p->write(table, p->options, p->out);
    if (shown < all)
        fprintf(p->out,
                "\nThese are the costliest and the cheapest of %zu %ss. `--by %s` lists all.\n",
                all, noun, noun);
    return ok;
}

static bool write_nodes(const printer *p, size_t most) {
    const jf_cluster_job *job = p->job;
    const jf_table_column columns[] = {{"node", .widest_text = JF_WIDEST_NAME},
                                       {"ranks", JF_WIDEST_DETAIL, .expendable = 2},
                                       {"start", .expendable = 4},
                                       {"time", .expendable = 3},
                                       {.title = "joules"},
                                       {"", .stands_left = true},
                                       {"to mean", .expendable = 1},
                                       {"", .stands_left = true}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    size_t count, *chosen = jf_choose_extremes(job, true, most, &count);
    if (!chosen)
        return false;
    for (size_t i = 0; i < count; i++) {
        const jf_node_totals *node = &job->nodes[chosen[i]];
        jf_columns_add(&table, node->name);
        jf_columns_add(&table, node->ranks);
        jf_columns_add(&table, jf_formatted("%.2f s", node->start_seconds).text);
        jf_columns_add(&table, jf_with_unit(node->seconds, "s").text);
        jf_columns_add(
            &table, (node->estimated ? jf_roughly : jf_with_unit)(node->energy.joules, "J").text);
        jf_columns_add(&table, node->estimated ? "est." : "");
        add_against_mean(&table, node->energy.joules, job->joules / (double)job->node_count);
        jf_columns_add_cell(&table,
                            (jf_table_cell){node->finished ? "" : "unfinished", JF_YELLOW, 0});
    }
    free(chosen);
    return write_table(p, &table, count, job->node_count, "node");
}

static bool write_ranks(printer *p, const size_t *chosen, size_t count) {
    const jf_cluster_job *job = p->job;
    const jf_table_column columns[] = {{.title = "rank"},
                                       {"node", JF_WIDEST_DETAIL, .expendable = 3},
                                       {"time", .expendable = 4},
                                       {.title = job->estimated ? "est. J" : "joules"},
                                       {.title = ""},
                                       {"to mean", .expendable = 2},
                                       {"waiting", .expendable = 1},
                                       {.title = job->estimated ? "est. J waiting" : "J waiting"},
                                       {"", .stands_left = true}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    for (size_t i = 0; i < count; i++) {
        const jf_rank_totals *rank = &job->ranks[chosen[i]];
        jf_columns_add(&table, jf_formatted("%.0f", (double)rank->rank).text);
        jf_columns_add(&table, rank->node);
        jf_columns_add(&table, jf_with_unit(rank->seconds, "s").text);
        jf_columns_add(&table, jf_joules_text(&rank->energy).text);
        add_doubt(p, &table, rank->resolved, rank->energy.joules);
        add_against_mean(&table, rank->energy.joules, job->joules / (double)job->rank_count);
        jf_columns_add(&table, isnan(rank->waiting_seconds)
                                   ? ""
                                   : jf_with_unit(rank->waiting_seconds, "s").text);
        jf_columns_add(&table, isnan(rank->waiting_joules)
                                   ? ""
                                   : waiting_text(job, rank->waiting_joules).text);
        jf_columns_add_cell(&table,
                            (jf_table_cell){rank->finished ? "" : "unfinished", JF_YELLOW, 0});
    }
    return write_table(p, &table, count, job->rank_count, "rank");
}

static bool write_calls(printer *p, const size_t *chosen, size_t count) {
    const jf_table_column columns[] = {{.title = "rank"},
                                       {"name", .widest_text = JF_WIDEST_NAME},
                                       {.title = "calls"},
                                       {"own time", .expendable = 1},
                                       {.title = p->job->estimated ? "est. J" : "joules"},
                                       {.title = ""}};
    jf_columns table = {columns, .column_count = JF_COUNT_OF(columns)};
    const size_t most = p->options->most_rows ? p->options->most_rows : SIZE_MAX;
    for (size_t i = 0; i < count; i++) {
        const jf_rank_totals *rank = &p->job->ranks[chosen[i]];
        for (size_t r = 0; r < JF_MIN(rank->row_count, most); r++) {
            const jf_row *row = &rank->rows[r];
            jf_columns_add(&table, jf_formatted("%.0f", (double)rank->rank).text);
            jf_columns_add(&table, row->name);
            add_count(&table, row->calls);
            jf_columns_add(&table, jf_with_unit(row->own_seconds, "s").text);
            jf_columns_add(&table, jf_joules_text(&row->own).text);
            add_doubt(p, &table, row->resolved, row->own.joules);
        }
    }
    return table.cells.count == 0 ? jf_columns_free(&table) : write_table(p, &table, 0, 0, "");
}

bool jf_write_job_tables(const jf_report *report, const jf_format_options *options,
                         jf_columns_writer *write, FILE *out, bool *any_unresolved) {
    printer p = {jf_report_job(report, 0), options, write, .out = out};
    if (!p.job || p.job->rank_count + p.job->node_count < 3)
        return true;
    const size_t many = options->most_rows ? options->most_rows : SIZE_MAX;
    const bool by_rank = report->key == JF_BY_RANK;
    if (report->totals.runs > 1)
        fprintf(out, "\nIn run %d:\n", p.job->run);
    size_t count, *chosen = jf_choose_extremes(p.job, false, by_rank ? many : FEW_PLACES, &count);
    const bool ok =
        chosen &&
        (p.job->node_count < 2 || write_nodes(&p, report->key == JF_BY_NODE ? many : FEW_PLACES)) &&
        write_ranks(&p, chosen, count) && (!by_rank || write_calls(&p, chosen, count));
    if (!by_rank && p.job->ranks->row_count > 0)
        fputs("\n`report --by rank` shows the calls of each rank.\n", out);
    free(chosen);
    *any_unresolved |= p.any_unresolved;
    return ok;
}
