/* Storing GPU work, and loading it again. */
#include "support/folder.h"
#include "support/test.h"

#include "record/chunk.h"
#include "record/database.h"
#include "record/reader.h"
#include "record/writer.h"

enum { PIECES = 2 * JF_CHUNK_ITEMS + 5 };

/* Times that swing as far as they can take the most bytes. */
static jf_gpu_work piece(size_t index) {
    const int64_t far_ns = index % 2 ? JF_TIME_LIMIT_NS : -JF_TIME_LIMIT_NS;
    return (jf_gpu_work){far_ns, -JF_TIME_LIMIT_NS + (int64_t)index, JF_TIME_LIMIT_NS};
}

/* Two parts, each with half of two threads' work, a closed gap and an open one. */
static void write_recording(const char *path) {
    jf_error err;
    jf_writer *writer;
    assert_ok(jf_writer_create(path, &writer, &err), err);
    for (int64_t number = 0; number < 2; number++) {
        jf_recording part = {.run = {.end_ns = 1000, .gpu_synced = number}};
        for (int64_t thread = 0; thread < 2; thread++) {
            jf_gpu_queue queue = {"GPU-1", 7, thread, {0}};
            for (size_t i = 0; i < PIECES; i++)
                require(jf_array_push(&queue.work, piece(number * PIECES + i)), "no memory");
            require(jf_array_push(&part.gpu.queues, queue), "no memory");
        }
        require(jf_array_push(&part.gpu.gaps, (jf_gpu_gap){7, number, 10, 3}) &&
                    jf_array_push(&part.gpu.gaps, (jf_gpu_gap){7, 20 + number, JF_STILL_OPEN, 0}),
                "no memory");
        assert_ok(jf_writer_append(writer, &part, &err), err);
        jf_recording_free(&part);
    }
    jf_writer_free(writer);
}

TEST(work_comes_back_by_thread_with_only_the_last_open_gap) {
    write_recording("whole.jf");
    jf_error err;
    jf_recording loaded;
    assert_ok(jf_recording_load("whole.jf", 1, NULL, &loaded, &err), err);
    assert_int_equal(loaded.run.gpu_synced, 1);
    assert_int_equal(loaded.gpu.queues.count, 2);
    for (size_t q = 0; q < 2; q++) {
        const jf_gpu_queue *queue = &loaded.gpu.queues.items[q];
        assert_string_equal(queue->device, "GPU-1");
        assert_true(queue->process_id == 7 && queue->thread_id == (int64_t)q);
        assert_int_equal(queue->work.count, 2 * PIECES);
        for (size_t i = 0; i < queue->work.count; i++) {
            const jf_gpu_work wanted = piece(i);
            assert_memory_equal(&queue->work.items[i], &wanted, sizeof wanted);
        }
    }
    const jf_gpu_gap gaps[] = {{7, 0, 10, 3}, {7, 1, 10, 3}, {7, 21, JF_STILL_OPEN, 0}};
    assert_int_equal(loaded.gpu.gaps.count, 3);
    assert_memory_equal(loaded.gpu.gaps.items, gaps, sizeof gaps);
    jf_recording_free(&loaded);
}

TEST(damage_is_named) {
    static const char *const DAMAGE[] = {
        "UPDATE gpu_chunks SET count = count + 1", "UPDATE gpu_chunks SET count = 1 << 60",
        "UPDATE gpu_chunks SET count = -count",    "UPDATE gpu_chunks SET data = substr(data, 2)",
        "UPDATE gpu_chunks SET data = NULL",       "UPDATE gpu_gaps SET start_ns = -(1 << 62)",
    };
    for (size_t i = 0; i < JF_COUNT_OF(DAMAGE); i++) {
        write_recording("damaged.jf");
        jf_error err;
        jf_database database;
        jf_database_open(&database, "damaged.jf");
        jf_database_script(&database, DAMAGE[i]);
        assert_ok(jf_database_close(&database, &err), err);
        jf_recording loaded;
        assert_int_equal(jf_recording_load("damaged.jf", 1, NULL, &loaded, &err), JF_BAD_FILE);
        assert_contains(err.message, "GPU");
        jf_recording_free(&loaded);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(work_comes_back_by_thread_with_only_the_last_open_gap),
        test_in_folder(damage_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
