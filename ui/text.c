/* The plain report. */
#include "ui/text.h"

#include "ui/layout/layout.h"
#include "ui/terminal.h"
#include "ui/ui.h"

#define SGR_FIRST_COLOUR 30

static void print_span(const struct span *span, bool colour, FILE *out)
{
    const struct look *look = &style_looks[span->style];

    if (!colour || span->style == STYLE_PLAIN) {
        fputs(span->text, out);
        return;
    }
    fprintf(out, "\033[%d", look->bold ? 1 : look->faint ? 2 : 0);
    if (look->colour != COLOUR_DEFAULT)
        fprintf(out, ";%d", SGR_FIRST_COLOUR + look->colour);
    fprintf(out, "m%s\033[0m", span->text);
}

void page_print(struct page *page, bool colour, FILE *out)
{
    FOR_EACH (line, &page->lines) {
        size_t column = 0;

        FOR_EACH (span, &line->spans) {
            fprintf(out, "%*s", (int)(span->column - column), "");
            print_span(span, colour, out);
            column = span->column + page_measure(page, span->text);
        }
        fputc('\n', out);
    }
}

void ui_print_text(const struct report *report, FILE *out)
{
    const struct terminal terminal = terminal_inspect(fileno(out));
    struct page page = {.width = terminal.present ? terminal.columns : PAGE_UNLIMITED};

    layout_report(&page, report);
    page_print(&page, terminal.colour, out);
    arena_free(&page.arena);
}
