#include "map/identity.h"

void jf_identity_add(jf_identity *identity, const char *what, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const char *value = jf_arena_vprintf(&identity->arena, format, arguments);
    va_end(arguments);
    const char *text = value ? jf_arena_printf(&identity->arena, "%s%s\t%s\n",
                                               identity->text ? identity->text : "", what, value)
                             : NULL;
    identity->out_of_memory |= !text;
    identity->text = text;
}

bool jf_identity_differs(const char *ours, jf_string theirs, jf_line difference) {
    size_t same = 0, line = 0;
    for (; ours[same] && same < theirs.length && ours[same] == theirs.bytes[same]; same++)
        if (ours[same] == '\n')
            line = same + 1;
    if (!ours[same] && same == theirs.length)
        return false;
    const size_t tab = line + strcspn(ours + line, "\t");
    const char *end = memchr(theirs.bytes + same, '\n', theirs.length - same);
    *difference = '\0';
    if (tab >= same || !end)
        jf_line_append(difference, "the list of inputs");
    else
        jf_line_append(difference, "%.*s (%.*s, not %.*s)", (int)(tab - line), ours + line,
                       (int)(end - theirs.bytes - tab - 1), theirs.bytes + tab + 1,
                       (int)strcspn(ours + tab + 1, "\n"), ours + tab + 1);
    return true;
}
