find_file(JF_CHART_JS chart.min.js PATHS /usr/share/javascript/chart.js DOC "Chart.js 3, minified")
if(NOT JF_CHART_JS)
  message(FATAL_ERROR "Chart.js was not found. Run `make deps`, install the package libjs-chart.js, "
                      "or set JF_CHART_JS to the chart.min.js of a version 3.")
endif()

add_library(jouleflow_page STATIC)
target_link_libraries(jouleflow_core PUBLIC jouleflow_page)

function(embed name)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${name}.c)
  set(script ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DINPUTS=${ARGN}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${ARGN} ${script}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    VERBATIM)
  target_sources(jouleflow_page PRIVATE ${output})
endfunction()

embed(jf_page_style page.css)
embed(jf_page_library ${JF_CHART_JS})
# They become one script, in this order.
embed(jf_page_script figures.js elements.js charts.js zoom.js lanes.js
  headline.js runs.js cluster.js timeline.js flame.js table.js sources.js operators.js main.js)

# clang-tidy runs before anything is generated.
set_target_properties(jouleflow_page PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
