/* Which modules are loaded, and which are installed for the running kernel. */
#include "checks/collect/drivers.h"
#include "checks/collect/module_index.h"
#include "checks/collect/parts.h"

static const char *const stack_modules[] = {
    "ib_core", "ib_uverbs", "rdma_ucm",       "rdma_cm",     "ib_umad",       "ib_ipoib",
    "nvidia",  "amdgpu",    "nvidia_peermem", "nv_peer_mem", "efa_nv_peermem"};

static void read_parameters(const struct tree *tree, const char *directory,
                            struct kernel_module *module)
{
    const char *parameters = tree_directory(tree, directory, "parameters");
    const struct fact_texts names = tree_list(tree, parameters);

    FOR_EACH (name, &names.value) {
        const struct fact_text value = tree_text(tree, parameters, *name);

        if (KNOWN(value))
            *LIST_ADD(tree->arena, &module->parameters) = (struct named_text){*name, value.value};
    }
}

static void read_loaded_details(const struct tree *tree, const char *directory,
                                struct kernel_module *module)
{
    module->version = tree_text(tree, directory, "version").value;
    module->srcversion = tree_text(tree, directory, "srcversion").value;
    module->out_of_tree = text_contains(tree_text(tree, directory, "taint").value, "O");
    if (text_equal(module->name, "erdma") || text_equal(module->name, "ib_core"))
        read_parameters(tree, directory, module);
}

/* /proc/modules leaves out built-ins, and /sys/module has only those with a parameter. */
static void read_loaded(const struct collection *collection, struct kernel_module_list *modules)
{
    const struct tree *tree = collection->tree;
    const struct fact_texts listed = tree_lines(tree, "", "proc/modules");
    const char *sys_module = tree_directory(tree, "", "sys/module");
    const struct fact_texts directories = tree_list(tree, sys_module);

    FOR_EACH (module, modules) {
        const bool in_list = lines_value(tree->arena, &listed.value,
                                         arena_printf(tree->arena, "%s ", module->name)) != NULL;
        const bool in_sysfs = text_list_has(&directories.value, module->name);

        module->built_in = in_sysfs && !in_list && (KNOWN(listed) || tree->live);
        /* A kernel with no /proc/modules has no loadable modules at all. */
        if (in_list || in_sysfs || KNOWN(listed) || listed.presence == FACT_NOT_THERE)
            module->loaded = known_bool(in_list || in_sysfs);
        else
            module->loaded.presence = listed.presence;
        if (in_sysfs && collection->request->scope == COLLECT_ALL)
            read_loaded_details(tree, tree_directory(tree, sys_module, module->name), module);
    }
}

void collect_modules(const struct collection *collection)
{
    struct arena *arena = collection->arena;
    struct kernel_module_list *modules = &collection->facts->modules;
    struct text_list names = {0};

    FOR_EACH_IN_ARRAY (name, stack_modules)
        *LIST_ADD(arena, &names) = *name;
    driver_list_modules(arena, &names);
    FOR_EACH (name, &names)
        LIST_ADD(arena, modules)->name = *name;
    read_loaded(collection, modules);
    if (collection->request->scope == COLLECT_ALL)
        module_index_read(collection->tree, collection->facts->identity.kernel_release.value,
                          modules);
    FOR_EACH (module, modules) {
        if (module->built_in)
            module->installed = module->loaded = known_bool(true);
    }
}

static bool an_adapter_needs(const struct facts *facts, const char *module)
{
    FOR_EACH (function, &facts->pci.functions) {
        if (!function->rdma_optional && text_equal(function->rdma_module, module))
            return true;
    }
    return false;
}

void collect_missing_modules(const struct collection *collection)
{
    struct facts *facts = collection->facts;

    FOR_EACH (module, &facts->modules) {
        if (KNOWN(module->installed) && !module->installed.value &&
            an_adapter_needs(facts, module->name))
            module_index_find_elsewhere(collection->tree, facts->identity.kernel_release.value,
                                        module);
    }
}
