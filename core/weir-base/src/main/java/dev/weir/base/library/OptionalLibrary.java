package dev.weir.base.library;

/**
 * Marks a module that brings a library which Weir can do without.
 *
 * <p>Java does not resolve a module for {@code requires static}, even if it is on the module path.
 * It does resolve the providers of a service that is used, with all that they require. So nothing
 * ever calls this service: declaring it is what makes the library available.
 */
public interface OptionalLibrary {}
