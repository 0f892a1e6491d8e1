/* --fabric, which is a mode by itself and a part of -p and -t. */
#include "runner/cli/parser.h"

#include <errno.h>

int set_fabric(const struct option_use *use, struct error *error)
{
    (void)error;
    use->options->fabric = true;
    use->options->fabric_dump = use->values.count ? use->values.items[0] : NULL;
    return 0;
}

int fabric_settle(const struct option_use_list *uses, struct options *options, struct error *error)
{
    const char *live = option_typed_with(uses, OPTION_LIVE | OPTION_SSH);

    if (option_was_typed(uses, "node-name-map") && !options->fabric && !options->load)
        return FAIL_WITH(error, EINVAL, "--node-name-map goes with --fabric");
    if (!options->fabric_dump)
        return 0;
    if (options->report_mode != MODE_FABRIC)
        return FAIL_WITH(error, EINVAL, "--fabric FILE only judges the file; leave out %s, or FILE",
                         options->mode->flag);
    if (live)
        return FAIL_WITH(error, EINVAL, "--fabric FILE reaches no host; leave out --%s, or FILE",
                         live);
    options->targets = (struct target_list){0};
    return 0;
}
