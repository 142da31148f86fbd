/**
 * What each model and device owns, the order in which that is released, and reports of leaks. Start
 * at {@link ResourceSet}.
 */
package dev.weir.runtime.owner;
