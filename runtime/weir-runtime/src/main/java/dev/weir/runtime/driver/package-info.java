/** How the runtime finds drivers, and how kernel check and shake wrap a driver's context. */
package dev.weir.runtime.driver;
