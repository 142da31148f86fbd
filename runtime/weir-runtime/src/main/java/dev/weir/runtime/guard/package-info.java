/**
 * What guards a call against misuse: the device's lock, the scopes of user code, the identity of a
 * device, whether an owner is open, and watches on dropped handles.
 */
package dev.weir.runtime.guard;
