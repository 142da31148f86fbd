/** The events of a trace, and the listeners that receive them. */
@HiddenFromCallSites
package dev.weir.trace;

import dev.weir.base.process.HiddenFromCallSites;
