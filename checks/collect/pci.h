#ifndef CHECKS_COLLECT_PCI_H
#define CHECKS_COLLECT_PCI_H

#include "checks/collect/parts.h"

/* The address of the PCI function that the `device` link in this directory leads to, or NULL. */
const char *pci_address_behind(const struct tree *tree, const char *directory);

/* Adds an RDMA device's function and the bridges above it, and sets its `pci_address`. */
void pci_add_adapter(const struct collection *collection, const char *directory,
                     struct rdma_device *device);

#endif
