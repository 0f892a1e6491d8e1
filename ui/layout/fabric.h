/* What the text, the console and the HTML report share in drawing a fabric. */
#ifndef UI_LAYOUT_FABRIC_H
#define UI_LAYOUT_FABRIC_H

#include "core/report/ib_fabric.h"
#include "ui/page.h"

#define FABRIC_KEY "X a fault   ! advice   ? no answer   o fine"

/* PASS where no finding is about it; SKIP where it did not answer. */
enum result port_result(const struct report *report, const struct ib_port *port);

/* The gravest of its ports'. */
enum result switch_result(const struct report *report, const struct ib_node *node);

const char *result_mark(enum result result); /* as in FABRIC_KEY */

/* A mark for each; RESULT_PENDING stands for a port with no link. */
void put_marks(struct page *page, const enum result *results, size_t count);

/* "leaves", "spines", "level 3" */
const char *level_name(struct page *page, uint32_t level);

/* "Fabric, from n1 mlx5_0/1", and "12 switches, 64 adapters, 128 cables; subnet manager at ..." */
const char *subnet_title(struct page *page, const struct ib_subnet *subnet);
const char *subnet_summary(struct page *page, const struct ib_subnet *subnet);

const char *census_text(struct page *page, struct ib_census census);

#endif
