/** Dumps tensors from the host, for {@code weir diff} to compare. */
@HiddenFromCallSites
package dev.weir.dump;

import dev.weir.base.process.HiddenFromCallSites;
