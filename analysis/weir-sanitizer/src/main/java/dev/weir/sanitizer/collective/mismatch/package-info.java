/** Decides whether the calls that ranks make together agree, and explains how they differ. */
package dev.weir.sanitizer.collective.mismatch;
