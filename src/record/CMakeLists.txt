jf_require(jf::sqlite sqlite3.h sqlite3 libsqlite3-dev)
jf_require(jf::csv csv.h csv libcsv-dev)
target_link_libraries(jouleflow_core PUBLIC jf::sqlite jf::csv)
target_sources(jouleflow_core PRIVATE
  # A run in memory, and what it notes of its place.
  git_commit.c gpu_trace.c identity.c latest.c launch.c notes.c recording.c run_limits.c
  # The file.
  chunk.c claim.c database.c fold.c format.c gpu_tables.c journal.c paths.c ranks.c reader.c
  run_list.c scripts.c singles.c sum_tables.c task_table.c value_table.c writer.c
  # The data of other meters.
  decimal.c imported.c
  csv/cells.c csv/import.c csv/lines.c csv/samples.c csv/sensors.c csv/spans.c csv/table.c
  fecom/experiment.c fecom/files.c fecom/folder.c fecom/import.c fecom/logs.c
  fecom/record.c fecom/traces.c)
