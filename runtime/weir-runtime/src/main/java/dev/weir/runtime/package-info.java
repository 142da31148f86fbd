/** Devices, models, streams, events, buffers, kernels and graphs. Start at {@link Device}. */
@HiddenFromCallSites
package dev.weir.runtime;

import dev.weir.base.process.HiddenFromCallSites;
