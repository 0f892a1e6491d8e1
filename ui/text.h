#ifndef UI_TEXT_H
#define UI_TEXT_H

#include "ui/page.h"

#include <stdio.h>

void page_print(struct page *page, bool colour, FILE *out);

#endif
