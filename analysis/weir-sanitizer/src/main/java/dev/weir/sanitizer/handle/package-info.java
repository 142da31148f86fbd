/** What each id in a trace names, whether it is alive, and who owns it. */
package dev.weir.sanitizer.handle;
