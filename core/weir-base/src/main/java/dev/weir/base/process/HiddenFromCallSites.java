package dev.weir.base.process;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks the root package of a module, such as {@code dev.weir.runtime}, that a user's calls pass
 * through. {@link CallSites} then skips the frames of that package and of those below it.
 */
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.PACKAGE)
public @interface HiddenFromCallSites {}
