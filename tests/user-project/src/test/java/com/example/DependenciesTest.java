package com.example;

import static org.junit.jupiter.api.Assertions.assertThrows;

import org.junit.jupiter.api.Test;

class DependenciesTest {
  @Test
  void theExtensionsBringNoHdf5Library() {
    assertThrows(ClassNotFoundException.class, () -> Class.forName("io.jhdf.HdfFile"));
    assertThrows(ClassNotFoundException.class, () -> Class.forName("org.slf4j.Logger"));
  }
}
