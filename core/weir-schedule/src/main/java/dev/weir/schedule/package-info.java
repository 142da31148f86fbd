/** The scheduler behind {@code weir shake}, which runs commands in a chosen legal order. */
@HiddenFromCallSites
package dev.weir.schedule;

import dev.weir.base.process.HiddenFromCallSites;
