package dev.weir.intercept.symbol;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class LoadedModulesTest {
  private final LoadedModules modules = new LoadedModules();

  @Test
  void processesShareAModuleUntilTheLastHasEnded() {
    LoadedModule first = modules.acquire("/absent/program");
    assertThat(modules.acquire("/absent/program")).isSameAs(first);

    modules.release(first);
    modules.release(first);
    assertThat(modules.acquire("/absent/program")).isNotSameAs(first);
  }
}
