# Generated from protos/hpt/tensorboard/v1/event.proto by `make protos`. Do not edit.
from google.protobuf import descriptor_pool, message_factory

_pool = descriptor_pool.DescriptorPool()


def load(serialized_file, name):
    _pool.AddSerializedFile(serialized_file)
    messages = _pool.FindFileByName(name).message_types_by_name
    return {key: message_factory.GetMessageClass(one) for key, one in messages.items()}


_names = load(
    b'\n\x1ehpt/tensorboard/v1/event.proto\x12\x12hpt.tensorboar'
    b'd.v1"R\n\x05Event\x12\x12\n\x04step\x18\x02 \x01(\x03R\x04step\x125\n\x07summary\x18\x05 \x01'
    b'(\x0b2\x1b.hpt.tensorboard.v1.SummaryR\x07summary":\n\x07Summ'
    b'ary\x12/\n\x05value\x18\x01 \x03(\x0b2\x19.hpt.tensorboard.v1.ValueR\x05v'
    b'alue"\xc0\x01\n\x05Value\x12\x10\n\x03tag\x18\x01 \x01(\x0cR\x03tag\x12&\n\x0csimple_value'
    b'\x18\x02 \x01(\x02H\x00R\x0bsimpleValue\x88\x01\x01\x122\n\x06tensor\x18\x08 \x01(\x0b2\x1a.hpt.t'
    b'ensorboard.v1.TensorR\x06tensor\x128\n\x08metadata\x18\t \x01(\x0b2\x1c'
    b'.hpt.tensorboard.v1.MetadataR\x08metadataB\x0f\n\r_simpl'
    b'e_value"G\n\x08Metadata\x12;\n\x0bplugin_data\x18\x01 \x01(\x0b2\x1a.hpt.t'
    b'ensorboard.v1.PluginR\npluginData")\n\x06Plugin\x12\x1f\n\x0bpl'
    b'ugin_name\x18\x01 \x01(\x0cR\npluginName"\xc5\x01\n\x06Tensor\x12\x14\n\x05dtype\x18'
    b'\x01 \x01(\x05R\x05dtype\x12\x18\n\x07content\x18\x04 \x01(\x0cR\x07content\x12\x1b\n\tfloat_'
    b'val\x18\x05 \x03(\x02R\x08floatVal\x12\x1d\n\ndouble_val\x18\x06 \x03(\x01R\tdoubleV'
    b'al\x12\x17\n\x07int_val\x18\x07 \x03(\x05R\x06intVal\x12\x1b\n\tint64_val\x18\n \x03(\x03R\x08'
    b'int64Val\x12\x19\n\x08half_val\x18\r \x03(\x05R\x07halfValb\x06proto3'
    , 'hpt/tensorboard/v1/event.proto'
)
globals().update(_names)
