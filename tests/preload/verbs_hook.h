/*
 * Lets a preload stand between a program and its verbs provider, however libibverbs was opened.
 * Posting and polling go through the device context, and every provider calls ibv_cmd_alloc_pd()
 * across a library boundary, so that is where the context is caught.
 */
#ifndef TESTS_PRELOAD_VERBS_HOOK_H
#define TESTS_PRELOAD_VERBS_HOOK_H

#include <dlfcn.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>

static struct ibv_context_ops provider;

/* The preload's own: replaces members of `ops`. The originals are in `provider`. */
static void hook(struct ibv_context_ops *ops);

/* The number in the file, or UINT64_MAX. A file, so that one host of a run can have its own. */
static uint64_t read_setting(const char *path)
{
    FILE *file = fopen(path, "re");
    char line[32];
    const uint64_t value =
        file && fgets(line, sizeof(line), file) ? strtoull(line, NULL, 10) : UINT64_MAX;

    if (file)
        fclose(file);
    return value;
}

typedef int alloc_pd_function(struct ibv_context *context, struct ibv_pd *pd, void *command,
                              size_t command_bytes, void *response, size_t response_bytes);
alloc_pd_function ibv_cmd_alloc_pd;

int ibv_cmd_alloc_pd(struct ibv_context *context, struct ibv_pd *pd, void *command,
                     size_t command_bytes, void *response, size_t response_bytes)
{
    void *library = dlopen("libibverbs.so.1", RTLD_NOW | RTLD_NOLOAD);
    alloc_pd_function *real = (alloc_pd_function *)dlsym(library, "ibv_cmd_alloc_pd");

    if (!provider.post_send)
        provider = context->ops;
    hook(&context->ops);
    return real(context, pd, command, command_bytes, response, response_bytes);
}

#endif
