/** JUnit tests on a sanitized device, on every driver, and on many ranks. */
@HiddenFromCallSites
package dev.weir.junit;

import dev.weir.base.process.HiddenFromCallSites;
