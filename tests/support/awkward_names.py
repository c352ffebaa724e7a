"""Names that a page, a spreadsheet, LaTeX, Markdown or a terminal could take for instructions."""

import csv
import io

from support.imports import IDLE_WATTS, QUIET_S, STEP_S

NAMES = (
    "</script><script>window.injected=1</script>",
    "<!--<script>",
    "=1+1",
    "50%_\\x",
    "\x1b[31mred\x1b]0;title\x07",
    "矩阵乘法",
    'a|b `c` *d* [e](f) "g", $h$ & {i} #j ~^',
)
CALL_S = 0.5


def import_awkward_names(workspace, path="names.jf"):
    """One call for each name, in turn. The first draws 10 W net, and each next one 10 W more."""
    net_watts = [0] * round(QUIET_S / STEP_S)
    spans = io.StringIO()
    writer = csv.writer(spans)
    writer.writerow(("start_s", "end_s", "name"))
    for index, name in enumerate(NAMES):
        start_s = QUIET_S + index * CALL_S
        writer.writerow((start_s, start_s + CALL_S, name))
        net_watts += [10 * (index + 1)] * round(CALL_S / STEP_S)
    net_watts += [0] * round(QUIET_S / STEP_S)
    samples, joules = ["time_s,sensor,energy_j", "0,cpu0,0"], 0
    for step, watts in enumerate(net_watts, 1):
        joules += (IDLE_WATTS + watts) * STEP_S
        samples.append(f"{step * STEP_S:.6f},cpu0,{joules:.6f}")
    workspace.write("samples.csv", "\n".join(samples))
    workspace.write("spans.csv", spans.getvalue())
    workspace.write("sensors.csv", "sensor,kind,update_s\ncpu0,cpu,0.0001\n")
    tables = (f"--{table}={table}.csv" for table in ("samples", "spans", "sensors"))
    workspace.succeed("import", "csv", *tables, "-o", path)
    return path
