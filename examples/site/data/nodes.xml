<nodes>
  <node name="login1" state="up"/>
  <node name="r1n05" state="up"/>
</nodes>
