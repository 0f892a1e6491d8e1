#include "runner/redact/redact.h"

#include "checks/health/log_table.h"
#include "core/model/capture/capture.h"
#include "core/report/differences.h"
#include "core/report/saved.h"
#include "core/report/target.h"
#include "runner/redact/scanner.h"
#include "runner/redact/spellings.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

/* What a field holds. One that the table below lacks is prose, so a new field is covered. */
enum content {
    PROSE,
    VERSION, /* stays as it is, even where it looks like an address */
    TERM,    /* the diagnosis compares it: a device, a driver, a state */
    PARSED,  /* the diagnosis looks for terms in it */
    INTERFACE_ADDRESS,
    HARDWARE_ADDRESS,
    COMMAND,
    WAIVER,
    HOST,
    USER,
    SWITCH,
    SWITCH_PORT,
    SERIAL,
    DESCRIPTION,
    RACK_LABEL, /* free text that names a switch, so all of it goes */
    CONTENT_COUNT
};

/* By its key, or by OWNER.KEY. */
static const struct {
    enum content content;
    const char *keys;
} fields[] = {
    {VERSION, "version driver_version firmware srcversion rdma_core distribution redacted board "
              "board_id part_number forwarding"},
    {TERM, "devices.name netdevs.name modules.name parameters.name environment.name variables.name "
           "tools.name programs.name process.name services.name listings.name site_checks.name "
           "tests.name "
           "device devices excludes netdev out_netdev master lower parent driver rdma_module "
           "kind state phys_state rate link_layer operstate node_type protocol sub_type uverbs "
           "bond_mode mode hca_type providers governors machine maker product vendor os_id os_name "
           "iommu_domain check checks step subject role chosen_by rail_ports what unit root "
           "provider library sleeps_in"},
    {PARSED, "lines.text kernel_lines kernel_fault link_fault counters listings.output warning "
             "value kernel_release kernel_version other_kernels kernel port_id slot "
             "netdevs.switch_port site_checks.output"},
    {INTERFACE_ADDRESS, "addresses"},
    {HARDWARE_ADDRESS, "mac gid guid node_guid sys_image_guid port_guid"},
    {COMMAND, "command login_flags argument sides"},
    {WAIVER, "waivers"},
    {HOST, "host hosts hostname peer peer_host"},
    {USER, "user"},
    {SWITCH, "system_name chassis_id"},
    {SWITCH_PORT, "switch_port"},
    {SERIAL, "serial cable_serial machine_serial boot_id"},
    {DESCRIPTION, "node_desc"},
    {RACK_LABEL, "rack_label"},
};

/* Beside those of the kernel's lines: what firewalls, site checks, settings and flags are made of.
 */
static const char terms[] =
    "accept all and bridge bytes chain comment counter ct daddr dport drop dscp ecn elements "
    "established family filter flags forward goto handle hook icmp iif iifname inet input invalid "
    "ip jump length limit log mangle mark meta nat new oif oifname output packets policy "
    "postrouting prerouting priority protocol raw reject related return route rule saddr security "
    "set sport state table tcp type udp vmap with pass fail skip info result summary subject "
    "evidence fix cause rdma roce verbs ib eth mlx uet rxe uprot host port link device user agent "
    "env";

struct redaction {
    struct scanner scanner;
    struct map contents; /* by key */
    struct arena scratch;
};

static void index_fields(struct redaction *redaction)
{
    struct arena *arena = &redaction->scanner.names.arena;

    FOR_EACH_IN_ARRAY (field, fields) {
        const struct text_list keys = text_split(arena, field->keys, " ");

        FOR_EACH (key, &keys)
            map_add(arena, &redaction->contents, *key, field->content);
    }
}

/* A change's old and new value are whatever its "what" says. */
static enum content content_at(struct redaction *redaction, struct text_place place)
{
    const char *what = json_string_value(json_object_get(place.object, "what"));
    const bool is_value = what && (text_equal(place.key, "was") || text_equal(place.key, "now"));
    char path[128];
    size_t content = PROSE;

    if (text_equal(place.key, "name") && json_object_get(place.object, "argument"))
        return HOST;
    (void)snprintf(path, sizeof(path), "%s.%s", place.owner ?: "", place.key ?: "");
    if (!map_find(&redaction->contents, path, &content))
        map_find(&redaction->contents, is_value ? what : place.key, &content);
    /* A host that came or went was "absent". */
    return is_value && content == HOST ? TERM : (enum content)content;
}

/* user@name:port=address; or a copied tree's path, with #2 where it has the name of another. */
static void learn_host(struct redaction *redaction, const char *text)
{
    struct names *names = &redaction->scanner.names;
    const char *last = strrchr(text, '/');
    struct target target;
    struct error ignored;

    text = last && last[1] ? last + 1 : text;
    text = arena_strndup(&redaction->scratch, text, strcspn(text, "#/"));
    if (target_parse(&redaction->scratch, text, &target, &ignored) < 0)
        target = (struct target){.name = text};
    names_add(names, NAME_HOST, target.name);
    names_add(names, NAME_USER, target.user ?: "");
}

/* rdma-ndd writes "NAME mlx5_0", and the name may be one that the host has lost since. */
static void learn_description(struct redaction *redaction, const char *text)
{
    const struct text_list words = text_split(&redaction->scratch, text, " ");

    if (words.count == 2 &&
        (text_starts_with(words.items[1], "HCA-") || strchr(words.items[1], '_')))
        names_add(&redaction->scanner.names, NAME_HOST, words.items[0]);
}

/* A port's are joined with commas where it is a bond. A change may say only that one came or went.
 */
static void learn_each(struct redaction *redaction, enum content content, const char *text)
{
    const struct text_list items = text_split(&redaction->scratch, text, ",");

    FOR_EACH (item, &items) {
        char *name = text_trim(arena_strdup(&redaction->scratch, *item));

        if (content == SWITCH_PORT)
            name[strcspn(name, " ")] = '\0';
        const bool is_mac = fnmatch("??:??:??:??:??:??", name, 0) == 0;

        if (!is_mac && *name != '(' && !text_equal(name, STATE_ABSENT) &&
            !text_equal(name, STATE_PRESENT))
            names_add(&redaction->scanner.names, content == SERIAL ? NAME_SERIAL : NAME_SWITCH,
                      name);
    }
}

/* In a command of uetdiag's: `-u NAME`, and copied trees, which are mostly named for their hosts.
 */
static void learn_command(struct redaction *redaction, const char *text)
{
    const struct text_list words = text_split(&redaction->scratch, text, " ");
    const char *flag = NULL;

    for (size_t i = 1; i < words.count && text_equal(words.items[0], "uetdiag"); i++) {
        const char *word = words.items[i];
        const struct text_list folders = text_split(&redaction->scratch, word, "/'");

        if (*word == '-')
            flag = word;
        else if (text_equal(flag, "-u"))
            names_add(&redaction->scanner.names, NAME_USER, word);
        else if (text_equal(flag, "--sysroot") && folders.count > 0)
            names_add(&redaction->scanner.names, NAME_HOST, folders.items[folders.count - 1]);
    }
}

static const char *learn(void *context, struct text_place place, const char *text)
{
    struct redaction *redaction = context;
    struct scanner *scanner = &redaction->scanner;
    const enum content content = content_at(redaction, place);

    if (content == VERSION)
        map_add(&scanner->names.arena, &scanner->versions, text, 0);
    else if (content == TERM)
        names_add_terms(&scanner->names, text);
    else if (content == HARDWARE_ADDRESS)
        hardware_addresses_add(&scanner->names.arena, &scanner->hardware_addresses, text);
    else if (content == HOST || text_equal(place.key, "argument"))
        learn_host(redaction, text);
    else if (content == USER)
        names_add(&scanner->names, NAME_USER, text);
    else if (content == SWITCH || content == SWITCH_PORT || content == SERIAL)
        learn_each(redaction, content, text);
    else if (content == RACK_LABEL)
        names_add(&scanner->names, NAME_SWITCH, text);
    else if (content == DESCRIPTION)
        learn_description(redaction, text);
    else
        scanner_learn(scanner, text);
    if (content == COMMAND)
        learn_command(redaction, text);
    arena_free(&redaction->scratch);
    return text;
}

static const char *replace(void *context, struct text_place place, const char *text)
{
    static const enum name_clarity doubts[CONTENT_COUNT] = {
        [PROSE] = CLARITY_TERM,  [COMMAND] = CLARITY_NONE,     [WAIVER] = CLARITY_NONE,
        [HOST] = CLARITY_NONE,   [USER] = CLARITY_NONE,        [SWITCH] = CLARITY_NONE,
        [SERIAL] = CLARITY_NONE, [SWITCH_PORT] = CLARITY_TERM, [DESCRIPTION] = CLARITY_TERM};
    struct redaction *redaction = context;
    struct arena *arena = &redaction->scratch;
    const enum content content = content_at(redaction, place);
    const struct scan scan = {doubts[content], content == INTERFACE_ADDRESS};
    const int check_length = content == WAIVER ? (int)strcspn(text, ":") : 0;

    arena_free(arena);
    if (content == RACK_LABEL)
        return names_alias(&redaction->scanner.names, NAME_SWITCH, text);
    if (content == VERSION ||
        (content == DESCRIPTION && names_has_term(&redaction->scanner.names, text)))
        return text;
    const char *replaced = scanner_replace(&redaction->scanner, arena, scan, text + check_length);

    return check_length ? arena_printf(arena, "%.*s%s", check_length, text, replaced) : replaced;
}

/* No glob fits the aliases of the hosts that it fitted, so those are named; and its stem is a name.
 */
static struct text_list spell_out_waivers(struct names *names, const struct report *report)
{
    struct arena *arena = &names->arena;
    struct text_list waivers = {0};

    FOR_EACH (waiver, &report->criteria.waivers) {
        const char *colon = strchr(*waiver, ':');
        const size_t stem = colon ? strcspn(colon + 1, "*?[") : 0;

        *LIST_ADD(arena, &waivers) = *waiver;
        for (size_t i = 0; colon && colon[1 + stem] && i < report->hosts.count; i++) {
            const char *name = report->hosts.items[i].name;

            if (fnmatch(colon + 1, name, FNM_CASEFOLD) != 0)
                continue;
            text_list_add(arena, &waivers, "%.*s:%s", (int)(colon - *waiver), *waiver, name);
            names_add(names, NAME_HOST, arena_strndup(arena, colon + 1, stem));
        }
    }
    return waivers;
}

/* A capture is mostly named for its host, of which the run knows only the address. */
static void hide_capture_names(struct arena *arena, struct report *report)
{
    struct capture_files *hidden = ARENA_NEW(arena, struct capture_files);

    FOR_EACH (capture, &report->captures->files) {
        struct capture *copy = LIST_ADD(arena, &hidden->files);

        *copy = *capture;
        copy->name = arena_printf(arena, "file %zu", hidden->files.count);
    }
    FOR_EACH (unread, &report->captures->unread) {
        const char *reason = strstr(*unread, " (");

        text_list_add(arena, &hidden->unread, "%s%s", reason ? "a file" : "", reason ?: *unread);
    }
    report->captures = hidden;
    report->origin.command = "uetdiag --pcap FILE...";
}

/* The machine that redacts is most often the one that ran, and its errors and paths name it. */
static void learn_surroundings(struct names *names)
{
    struct utsname here;

    if (uname(&here) == 0)
        names_add(names, NAME_HOST, here.nodename);
    names_add(names, NAME_USER, getenv("USER") ?: "");
    names_add(names, NAME_USER, getenv("SUDO_USER") ?: "");
    names_add_terms(names, terms);
    for (size_t i = 0; i < log_rule_count; i++)
        names_add_terms(names, log_rules[i].pattern);
}

int report_redacted_copy(const struct report *report, const struct redaction_key *key,
                         struct report *copy, struct error *error)
{
    struct redaction redaction = {.scanner.names.key = key};
    struct report source = *report;

    index_fields(&redaction);
    learn_surroundings(&redaction.scanner.names);
    source.criteria.waivers = spell_out_waivers(&redaction.scanner.names, report);
    if (source.captures)
        hide_capture_names(&redaction.scanner.names.arena, &source);
    int status = saved_copy(&source, &(struct text_editor){learn, &redaction}, NULL, error);

    names_settle(&redaction.scanner.names);
    status = status ?: saved_copy(&source, &(struct text_editor){replace, &redaction}, copy, error);
    if (status < 0)
        error_prefix(error, "--redact");
    copy->loaded_on = ""; /* no alias is this machine's name */
    copy->origin.redacted = redaction_key_name(&copy->arena, key);
    arena_free(&redaction.scratch);
    arena_free(&redaction.scanner.names.arena);
    return status;
}

int report_redact(struct report *report, const struct redaction_key *key, struct error *error)
{
    struct report copy = {0};

    if (report->origin.redacted)
        return 0;
    const int status = report_redacted_copy(report, key, &copy, error);

    arena_free(&report->arena);
    *report = copy;
    return status;
}
