#include "cli/cluster.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"
#include "jouleflow/launcher.h"

static const char *file_name_of(const char *path) {
    return strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
}

static bool names_torchrun(const char *word) {
    return strcmp(file_name_of(word), "torchrun") == 0 ||
           strcmp(word, "torch.distributed.run") == 0 ||
           strcmp(word, "torch.distributed.launch") == 0;
}

bool cluster_command_spans_nodes(char *const *words) {
    static const char OPTION[] = "--nnodes";
    while (*words && !names_torchrun(*words))
        words++;
    for (; *words; words++) {
        if (strncmp(*words, OPTION, strlen(OPTION)) != 0)
            continue;
        const char *rest = *words + strlen(OPTION), *nodes = *rest == '=' ? rest + 1 : words[1];
        return nodes && strcmp(nodes, "1") != 0 && strcmp(nodes, "1:1") != 0;
    }
    return false;
}

bool cluster_has_other_ranks(void) {
    jf_rank_info place;
    return jf_launcher_rank(&place) && place.rank_count != 1;
}

void cluster_say_recorded(const char *given_path, const char *path, const char *earlier_path) {
    jf_rank_info place;
    const bool is_rank = jf_launcher_rank(&place);
    if (place.local_rank > 0 && place.rank > 0)
        return;
    const char *moved = earlier_path ? "; the earlier one is now " : "";
    earlier_path = earlier_path ? earlier_path : "";
    if (!is_rank)
        cli_say("this node is recorded in %s%s%s", path, moved, earlier_path);
    else if (place.local_count > 1)
        cli_say("rank %" PRId64 " is recorded in %s, with this node's other %" PRId64
                " beside it%s%s",
                place.rank, path, place.local_count - 1, moved, earlier_path);
    else
        cli_say("rank %" PRId64 " is recorded in %s%s%s", place.rank, path, moved, earlier_path);
    const char *dot = strrchr(file_name_of(given_path), '.'), *extension = dot ? dot : "";
    const char *quote = strpbrk(given_path, " \t\"$&()*;<>?[\\]`|") ? "'" : "";
    if (place.rank == 0)
        cli_say("for the whole job: jouleflow report %s%.*s%s.*%s", quote,
                (int)(strlen(given_path) - strlen(extension)), given_path, quote, extension);
}
