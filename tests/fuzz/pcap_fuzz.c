/* --pcap: a capture is read, judged and printed; and only addresses are ever blamed. */
#include "runner/capture_files.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct capture_files captures = {0};
    struct report report = {.mode = MODE_PCAP, .captures = &captures};
    const char *path = fuzz_file(data, size);
    struct ip_address address;
    struct error error;

    if (capture_files_read(&report.arena, &(struct text_list){&path, 1, 1}, &captures, &error) ==
        0) {
        FOR_EACH (capture, &captures.files)
            REQUIRE(capture->duplicates <= capture->packets && capture->packets <= capture->frames);
        fuzz_judge(&report, size);
        FOR_EACH (finding, &report.findings) {
            FOR_EACH (host, &finding->hosts)
                REQUIRE(ip_parse(*host, &address));
        }
    }
    arena_free(&report.arena);
    return 0;
}
