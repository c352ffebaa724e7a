jf_require(jf::sqlite sqlite3.h sqlite3 libsqlite3-dev)
target_link_libraries(jouleflow_core PUBLIC jf::sqlite)
target_sources(jouleflow_core PRIVATE
  chunk.c database.c format.c identity.c reader.c recording.c run_list.c value_table.c writer.c)
target_sources(jouleflow_core PRIVATE gpu_tables.c gpu_trace.c latest.c task_table.c git_commit.c notes.c)
target_sources(jouleflow_core PRIVATE launch.c paths.c ranks.c scripts.c)

jf_require(jf::csv csv.h csv libcsv-dev)
target_link_libraries(jouleflow_core PUBLIC jf::csv)
target_sources(jouleflow_core PRIVATE
  csv_cells.c csv_lines.c csv_number.c csv_table.c import_csv.c import_samples.c import_sensors.c
  import_spans.c import_store.c)

target_sources(jouleflow_core PRIVATE
  fecom_experiment.c fecom_folder.c fecom_logs.c fecom_record.c fecom_traces.c import_fecom.c)
