/** Checks the devices of all the tests in a JVM, and attributes each finding to its test. */
package dev.weir.junit.suite;
