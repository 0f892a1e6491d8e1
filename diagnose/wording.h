/* The phrases that findings have in common. */
#ifndef DIAGNOSE_WORDING_H
#define DIAGNOSE_WORDING_H

#include "diagnose/symptom.h"

#define LOOPBACK_ONLY "the cable and the switch (name more hosts with -H)"

/* "SUBJECT: TEXT"; or only the text where `subject` is NULL. */
const char *words_about(struct arena *arena, const char *subject, const char *text);

/* "a, b", "a, b, c and 5 more"; or NULL for none. */
const char *words_few(struct arena *arena, struct text_list names);

const char *words_figure(struct arena *arena, enum test test, double figure); /* "1.25 us" */
const char *words_table(struct arena *arena, enum test test, uint64_t size_bytes);

/* "send_lat, n1 rxe0/1 to n2 rxe0/1" */
const char *words_cell(struct arena *arena, const struct cell *cell);

/* The nodes' hosts, each once. They outlast the nodes, also where only a capture names them. */
struct text_list words_host_names(const struct diagnosis *diagnosis,
                                  const struct index_list *nodes);

/* As a range; on rails, with their NICs: "n3 mlx5_1/1". */
const char *words_hosts(const struct diagnosis *diagnosis, const struct index_list *nodes);

/* "between n3 and every peer", "between n1 and n2", "between n[1-2] and n[3-4]"... */
const char *words_place(const struct diagnosis *diagnosis, const struct place *place);

/* Says what the shape of the bad paths shows, and what it cannot; nothing for a place with none. */
void account_reason(const struct diagnosis *diagnosis, struct account *account,
                    const struct place *place);

/* Says so where two of one host's NICs failed at once. */
void account_hint_at_swap(const struct diagnosis *diagnosis, struct account *account,
                          const struct place *place);

#endif
