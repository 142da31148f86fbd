/** What matching the ranks' collectives found, as plain data for reports. */
package dev.weir.sanitizer.collective.result;
