/** Judges what producers have measured of their operators' values. */
package dev.weir.sanitizer.numerics;
