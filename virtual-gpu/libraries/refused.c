// Libraries whose callers read results back while they plan their work. One that did nothing would
// mislead them, so these cannot be opened. Their operators are computed without their host code.
#include "../preload/preload.h"

// In each of them, 1 is an error.
#define REFUSED_LIBRARY(create) IGNORING_ARGUMENTS(create, (refuse(#create), 1))

REFUSED_LIBRARY(cudssCreate)
REFUSED_LIBRARY(cufftCreate)
REFUSED_LIBRARY(cusolverDnCreate)
REFUSED_LIBRARY(cusparseCreate)
