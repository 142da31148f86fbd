/** Which bytes of a buffer have been written. */
package dev.weir.sanitizer.written;
