/* Which port each host used, and why that one. */
#include "core/base/units.h"
#include "ui/groups.h"
#include "ui/layout/layout.h"
#include "ui/layout/matrix.h"
#include "ui/wording.h"

#include <stdio.h>

static void note_endpoint(struct page *page, struct groups *seen, const struct endpoint *endpoint)
{
    char key[MAX_KEY_BYTES];

    if (!endpoint->device && !endpoint->address)
        return;
    /* A NIC is named without its address in a cell with a dead peer, and is still one line. */
    if (endpoint->rail)
        snprintf(key, sizeof(key), "%s\n%u", endpoint->host, endpoint->rail);
    else
        snprintf(key, sizeof(key), "%s\n%s/%u\n%u\n%s", endpoint->host, endpoint->device ?: "",
                 endpoint->port, endpoint->gid_index, endpoint->address ?: "");
    struct member_list *members = &groups_get(&page->arena, seen, key)->members;
    if (members->count == 0)
        *LIST_ADD(&page->arena, members) = endpoint;
    else if (endpoint->address && !((const struct endpoint *)members->items[0])->address)
        members->items[0] = endpoint;
}

static const char *describe_port(struct page *page, const struct endpoint *endpoint)
{
    if (!endpoint->device)
        return "TCP";
    const char *port = page_format(page, "%s/%u %s", endpoint->device, endpoint->port,
                                   fabric_names[endpoint->fabric]);
    if (endpoint->fabric == FABRIC_ROCE && (endpoint->address || !endpoint->rail))
        port = page_format(page, "%s GID %u", port, endpoint->gid_index);
    return port;
}

static const char *describe_choice(struct page *page, const struct endpoint *endpoint)
{
    if (endpoint->link_gbps <= 0)
        return endpoint->chosen_by ?: "";
    return page_format(page, "%s%s%s", units_link_rate(&page->arena, endpoint->link_gbps),
                       endpoint->chosen_by ? "; " : "", endpoint->chosen_by ?: "");
}

static void add_endpoint(struct page *page, struct table *table, const struct endpoint *endpoint,
                         const struct text_list *hosts)
{
    struct entry *row = table_add_row(page, table);

    row[0].text = endpoint->rail ? page_format(page, "rail %u", endpoint->rail) : NULL;
    row[1].text = word_range(page, *hosts);
    row[2].text = describe_port(page, endpoint);
    row[3].text = hosts->count == 1 ? endpoint->address : endpoint->rail_subnet;
    row[4] = (struct entry){.text = describe_choice(page, endpoint), .style = STYLE_FAINT};
}

/* Cells come in the order of the rounds; the lines are in that of the hosts. */
static struct groups endpoint_lines(struct page *page, const struct report *report)
{
    struct groups hosts = groups_by_host(&page->arena, report);
    struct groups used = {0};
    struct groups lines = {0};

    FOR_EACH (cell, &report->cells) {
        note_endpoint(page, &used, cell->from);
        note_endpoint(page, &used, cell->to);
    }
    FOR_EACH (mesh, &report->meshes) {
        FOR_EACH (member, &mesh->members)
            note_endpoint(page, &used, member->endpoint);
    }
    FOR_EACH (group, &used) {
        const struct endpoint *endpoint = group->members.items[0];

        groups_add(&page->arena, &hosts, endpoint->host, group, NULL);
    }
    FOR_EACH (host, &hosts) {
        FOR_EACH (member, &host->members) {
            const struct group *group = *member;
            const struct endpoint *endpoint = group->members.items[0];
            const char *alike =
                page_format(page, "%u\n%s\n%s", endpoint->rail, describe_port(page, endpoint),
                            describe_choice(page, endpoint));

            groups_add(&page->arena, &lines, used.count > MAX_TABLE_HOSTS ? alike : group->key,
                       endpoint, endpoint->host);
        }
    }
    return lines;
}

void layout_endpoints(struct page *page, const struct report *report)
{
    const struct groups lines = endpoint_lines(page, report);
    struct table table = {.column_count = 5};

    if (lines.count == 0)
        return;
    for (unsigned int rail = 0; rail <= UINT8_MAX; rail++) {
        FOR_EACH (line, &lines) {
            const struct endpoint *endpoint = line->members.items[0];

            if (endpoint->rail == rail)
                add_endpoint(page, &table, endpoint, &line->names);
        }
    }
    page_heading(page, "Endpoints, and how they were chosen");
    table_put_text(page, &table);
}
