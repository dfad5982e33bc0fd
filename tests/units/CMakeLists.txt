foreach(name copy_policy patience ring store_choice table)
  weir_unit_test(${name})
endforeach()
