/* The output formats; the first is the default. JF_FORMAT(x) stands for the jf_format_x that
 * formats/x.c defines. Help, completion, the manual page and Python all follow this list. */
JF_FORMAT(table)
JF_FORMAT(json)
JF_FORMAT(csv)
JF_FORMAT(runs)
JF_FORMAT(latex)
JF_FORMAT(markdown)
JF_FORMAT(method)
JF_FORMAT(html)
JF_FORMAT(charts)
JF_FORMAT(trace)
JF_FORMAT(fecom)
