from .idcnn import idcnn_ceiling as idcnn_ceiling
