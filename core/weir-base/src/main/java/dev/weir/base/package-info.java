/** Utilities that the other modules share. None of it is public API. */
@HiddenFromCallSites
package dev.weir.base;

import dev.weir.base.process.HiddenFromCallSites;
