/**
 * The entry points behind the public types. Each dispatcher begins a call's trace, takes the
 * device's lock, and calls the packages below. {@link DeviceAssembly} builds them all.
 */
package dev.weir.runtime.device;
