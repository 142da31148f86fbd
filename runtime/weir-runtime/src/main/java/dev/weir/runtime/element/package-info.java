/** Typed access to the elements of a buffer: views, Java carriers and fill patterns. */
package dev.weir.runtime.element;
