package dev.weir.junit;

import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolutionException;
import org.junit.jupiter.params.ParameterInfo;

/**
 * The arguments that a {@code ParameterizedTest} takes from its source. JUnit refuses a parameter
 * that two extensions claim, so Weir's must leave these alone.
 */
final class SourceArguments {
  private SourceArguments() {}

  /**
   * Whether the source supplies a parameter of one of Weir's types.
   *
   * @throws ParameterResolutionException if it has a value there that is meant for a later one
   */
  static boolean include(ParameterContext parameter, ExtensionContext test) {
    ParameterInfo source;
    try {
      source = ParameterInfo.get(test);
    } catch (NoClassDefFoundError _) {
      return false; // junit-jupiter-params is optional.
    }
    if (source == null
        || !source.getDeclarations().getSourceElement().equals(parameter.getDeclaringExecutable())
        || parameter.getIndex() >= source.getArguments().size()) {
      return false;
    }
    Class<?> type = parameter.getParameter().getType();
    Object value = source.getArguments().get(parameter.getIndex());
    // JUnit converts a name through the type's factory, and anything through an annotation.
    if (value != null
        && !type.isInstance(value)
        && !(value instanceof String)
        && parameter.getParameter().getAnnotations().length == 0) {
      throw new ParameterResolutionException(
          "parameter %1$d of %2$s is a %3$s, but its source gives it a %4$s; put the %3$s after the parameters that the source fills"
              .formatted(
                  parameter.getIndex() + 1,
                  parameter.getDeclaringExecutable().getName(),
                  type.getSimpleName(),
                  value.getClass().getName()));
    }
    return true;
  }
}
