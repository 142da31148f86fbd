/** Data types, tensors, and their layouts over a mesh of devices. */
@HiddenFromCallSites
package dev.weir.tensor;

import dev.weir.base.process.HiddenFromCallSites;
