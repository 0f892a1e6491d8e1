/* Reads the captures that --pcap names, through libpcap, which is opened only then. */
#ifndef RUNNER_CAPTURE_FILES_H
#define RUNNER_CAPTURE_FILES_H

#include "core/model/capture/capture.h"

/* Fails where a path that was named is no capture, or none is found. The rest is `unread`. */
int capture_files_read(struct arena *arena, const struct text_list *paths,
                       struct capture_files *captures, struct error *error);

#endif
