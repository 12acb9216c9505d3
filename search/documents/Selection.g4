// Vespa's document selection language, in which a feed gives the condition of an operation.
grammar Selection;

root : disjunction EOF ;

disjunction : conjunction (OR conjunction)* ;
conjunction : negation (AND negation)* ;
negation : NOT* comparison ;
comparison : sum (COMPARISON sum)? ;
sum : product (('+' | '-') product)* ;
product : value (('*' | '/' | '%') value)* ;

value : STRING | NUMBER | signedNumber | parentheses | path ;
signedNumber : ('-' | '+') NUMBER ;
parentheses : '(' disjunction ')' ;
// Such as music.tracks[0].title, music.tags{rock}, id.specific, null or now().
path : WORD ('.' (WORD | AND | OR | NOT) | '[' NUMBER ']' | KEY | CALL)* ;

OR : [Oo] [Rr] ;
AND : [Aa] [Nn] [Dd] ;
NOT : [Nn] [Oo] [Tt] ;
COMPARISON : '==' | '!=' | '<' | '<=' | '>' | '>=' | '=' | '=~' ;
NUMBER : [0-9]+ ('.' [0-9]+)? ([eE] [+\-]? [0-9]+)? ;
WORD : [A-Za-z_] [A-Za-z0-9_]* ;
STRING : '"' (~["\\] | '\\' .)* '"' | '\'' (~['\\] | '\\' .)* '\'' ;
KEY : '{' (STRING | ~[{}"])* '}' ;
CALL : '(' ' '* ')' ;
BLANK : [ \t\f\r\n]+ -> skip ;
OTHER : . ;
