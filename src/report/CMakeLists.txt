jf_require(jf::jansson jansson.h jansson libjansson-dev)
target_link_libraries(jouleflow_core PUBLIC jf::jansson)
target_sources(jouleflow_core PRIVATE formats.c json.c open.c report.c summary_tables.c table.c)
target_sources(jouleflow_core PRIVATE
  compare.c comparison_text.c json_values.c monitor_table.c study_tables.c terminal.c)
target_sources(jouleflow_core PRIVATE csv_writer.c runs_csv.c runs_json.c variant_table.c)
target_sources(jouleflow_core PRIVATE findings.c footprint.c headline.c seconds.c)
target_sources(jouleflow_core PRIVATE characters.c method.c rows_csv.c)
target_sources(jouleflow_core PRIVATE latex.c latex_text.c markdown.c markdown_text.c)
target_sources(jouleflow_core PRIVATE fecom.c fecom_calls.c fecom_record.c)
target_sources(jouleflow_core PRIVATE power_steps.c)
target_sources(jouleflow_core PRIVATE
  charts.c charts_comparison.c charts_histories.c charts_rows.c charts_timelines.c json_budget.c
  run_titles.c)
target_sources(jouleflow_core PRIVATE html.c)
add_subdirectory(page)
target_sources(jouleflow_core PRIVATE columns.c text_stream.c wrap.c)
target_sources(jouleflow_core PRIVATE charts_model.c charts_sources.c script_text.c)
target_sources(jouleflow_core PRIVATE trace.c trace_ids.c trace_sensors.c trace_spans.c)
